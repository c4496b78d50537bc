"""The bag-of-words CNN that HiLAP and HMCN read text with."""

from pydantic import PositiveInt

from labelspace.methods.base.task import Task
from labelspace.methods.base.words import VocabularySettings
from labelspace.nn.encoders import BowCNN


class BowSettings(VocabularySettings):
    vocabulary: PositiveInt = 30_000
    batch_size: PositiveInt = 32
    bow_size: PositiveInt = 1000
    region: PositiveInt = 20
    segments: PositiveInt = 10

    def bow(self, task: Task) -> BowCNN:
        vocabulary = task.featurizers["words"].sizes["vocabulary"]
        return BowCNN(vocabulary, self.bow_size, self.region, self.segments, self.dropout)
