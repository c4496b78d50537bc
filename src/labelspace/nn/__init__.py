"""Plain torch modules, usable in any training loop. The names exported here are public."""

from labelspace.nn.anchors import EuclideanAnchors, LorentzAnchors
from labelspace.nn.contrastive import KPositiveLoss, LSCLLoss, SupConLoss, WeightedLSCLLoss
from labelspace.nn.long_tail import FocalLoss, LDAMLoss
from labelspace.nn.tree import SampledTreeContrastiveLoss

__all__ = [
    "EuclideanAnchors",
    "FocalLoss",
    "KPositiveLoss",
    "LDAMLoss",
    "LSCLLoss",
    "LorentzAnchors",
    "SampledTreeContrastiveLoss",
    "SupConLoss",
    "WeightedLSCLLoss",
]
