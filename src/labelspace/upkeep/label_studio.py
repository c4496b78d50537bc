"""Rows as Label Studio tasks with a suggestion filled in, and a labelling configuration for them.

The layouts are described at https://labelstud.io/guide/predictions and https://labelstud.io/tags.
"""

from collections.abc import Mapping, Sequence
from typing import Any
from xml.etree import ElementTree

from labelspace.data.taxonomy import LabelPath, Taxonomy

CONTROL, OBJECT = "label", "text"
"""The names of the tag in which labels are chosen, and of the tag that shows the text."""


def task(data: Mapping[str, Any], paths: Sequence[LabelPath], tree: Taxonomy) -> dict[str, Any]:
    """A task that holds `data`, and predicts these most specific labels if there are any."""
    kind, chosen = ("taxonomy", paths) if tree.depth > 1 else ("choices", [p[0] for p in paths])
    result = {"from_name": CONTROL, "to_name": OBJECT, "type": kind, "value": {kind: chosen}}
    predictions = [{"model_version": "labelspace", "result": [result]}] if paths else []
    return {"data": dict(data), "predictions": predictions}


def labelling_config(tree: Taxonomy, text_field: str) -> str:
    """The XML that shows a task's `text_field`, and offers every label.

    >>> print(labelling_config(Taxonomy.of([("Q&A",)]), "body"), end="")
    <View>
      <Text name="text" value="$body" />
      <Choices name="label" toName="text" choice="single">
        <Choice value="Q&amp;A" />
      </Choices>
    </View>
    """
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Text", name=OBJECT, value=f"${text_field}")
    if tree.depth > 1:
        tag, options = "Taxonomy", {} if tree.multi else {"maxUsages": "1"}
    else:
        tag, options = "Choices", {"choice": "multiple" if tree.multi else "single"}
    control = ElementTree.SubElement(view, tag, {"name": CONTROL, "toName": OBJECT, **options})
    elements: dict[LabelPath, ElementTree.Element] = {(): control}
    for path in sorted(tree.paths):
        elements[path] = ElementTree.SubElement(elements[path[:-1]], "Choice", value=path[-1])
    ElementTree.indent(view)
    return ElementTree.tostring(view, "unicode") + "\n"
