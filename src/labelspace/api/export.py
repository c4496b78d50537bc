"""`labelspace.export`."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from labelspace.commands.export import Export, export_model
from labelspace.model.storage import TemporaryFolder

if TYPE_CHECKING:
    from labelspace.estimator import TextClassifier


def export(
    model: "str | PathLike[str] | TextClassifier",
    out: str | PathLike[str],
    *,
    int8: bool = False,
    fast: bool = False,
    label_map: Any = None,
) -> Export:
    """Write a model as a folder that runs without PyTorch, transformers or labelspace.

    Args:
        model: A fitted `TextClassifier`, or the folder of a saved model or of a comparison.
        out: A new folder, an empty one, or an earlier export.
        int8: Whether to store the encoder in 8 bits: smaller, faster and less exact.
        fast: Whether to do that, and also run the encoder only where n-grams are unsure.
        label_map: Renames and merges the answers' labels: a dict from old to new, or a DataFrame
            or file with the columns `old` and `new`.

    Returns:
        The export's `folder` and `version`, and the `findings` of its check against the model.

    Raises:
        InputError: If the method cannot be exported, the export does not answer as the model does,
            or `out` holds anything else.

    Examples:
        >>> import labelspace
        >>> model = labelspace.TextClassifier().fit(["lemon", "saw"], ["fruit", "tool"])
        >>> (labelspace.export(model, "exported").folder / "serve.py").exists()
        True
    """
    scratch = TemporaryFolder()
    if not isinstance(model, str | PathLike):
        model.save(scratch.path)
        model = scratch.path
    return export_model(Path(model), Path(out), int8, fast, label_map)
