"""AutoIntent's `classic-light` search on a given encoder. It runs in an environment of its own.

python autointent_peer.py ENCODER TRAIN.csv TEST.csv FOLDER
"""

import os
import sys
from pathlib import Path

import pandas as pd


def main(encoder: str, train_file: str, test_file: str, folder: str) -> None:
    """Search, train again on all rows, save, and write the answers to FOLDER/predictions.csv."""
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
    # A cache of its own keeps an earlier run's vectors out of the time.
    os.environ["XDG_CACHE_HOME"] = str(Path(folder, "cache").absolute())
    from autointent import Dataset, Pipeline
    from autointent.configs import LoggingConfig, SentenceTransformerEmbeddingConfig

    train, test = pd.read_csv(train_file), pd.read_csv(test_file)
    class_numbers, classes = pd.factorize(train["label"], sort=True)
    rows = pd.DataFrame({"utterance": train["text"], "label": class_numbers}).to_dict("records")
    intents = [{"id": number, "name": name} for number, name in enumerate(classes)]

    pipeline = Pipeline.from_preset("classic-light")
    pipeline.set_config(SentenceTransformerEmbeddingConfig(model_name=encoder, device="cpu"))
    pipeline.set_config(LoggingConfig(project_dir=Path(folder), dump_modules=True, clear_ram=False))
    pipeline.fit(Dataset.from_dict({"train": rows, "intents": intents}), refit_after=True)
    pipeline.dump(Path(folder, "model"))

    answers = [None if n is None else classes[n] for n in pipeline.predict(test["text"].tolist())]
    pd.DataFrame({"prediction": answers}).to_csv(Path(folder, "predictions.csv"), index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
