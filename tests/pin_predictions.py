"""Shows whether a change alters any method's predictions on the toy corpora.

    python tests/pin_predictions.py write FOLDER [METHOD ...]    before the change
    python tests/pin_predictions.py check FOLDER [METHOD ...]    after it

Run both on one machine: other processors round differently. `check` trains each method again, and
also opens the model that `write` saved.
"""

import os
import sys
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np

import labelspace
import toy
from labelspace.methods import registry

TOLERANCE = 1e-5


def cases(names):
    """Each method on its usual kind of corpus, and on several paths a text if it accepts that."""
    for name in names or toy.text_methods():
        yield name, toy.kind_for(name)
        if "multipath" in registry.method(name).model.accepts:
            yield name, "multipath"


def main(action, folder, *names):
    folder, changed = Path(folder), []
    encoder = folder / "encoder"
    if not encoder.exists():
        toy.make_encoder(encoder, with_head=True)
    for name, kind in cases(names):
        model_folder, pinned = folder / f"{name}.{kind}", folder / f"{name}.{kind}.npy"
        texts = toy.corpus(kind, (5, 5, 5, 5), seed=1)[0]
        short = {"epochs": 3} if "epochs" in toy.small(name) else {}
        model = toy.fitted(name, encoder, kind, **short)
        if action == "write":
            model.save(model_folder)
            np.save(pinned, model.predict_proba(texts))
            continue
        for origin, each in (("trained", model), ("loaded", labelspace.load(model_folder))):
            difference = np.abs(each.predict_proba(texts) - np.load(pinned)).max()
            if not difference <= TOLERANCE:
                changed.append(f"{name} on {kind}, {origin}: differs by {difference:.2g}")
    print("\n".join(changed) or "No prediction has changed.")
    return bool(changed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
