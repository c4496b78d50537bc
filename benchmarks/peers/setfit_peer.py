"""SetFit at the settings of its README, with a cap on its steps. It runs in the peers' environment.

python setfit_peer.py ENCODER TRAIN.csv TEST.csv FOLDER MAX_STEPS
"""

import sys
from pathlib import Path

import pandas as pd
from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments


def main(encoder: str, train_file: str, test_file: str, folder: str, max_steps: str) -> None:
    """Train and save a model, and write its answers to FOLDER/predictions.csv."""
    model = SetFitModel.from_pretrained(encoder)
    arguments = TrainingArguments(
        output_dir=folder,
        batch_size=16,
        num_iterations=20,
        num_epochs=1,
        max_steps=int(max_steps),
        save_strategy="no",
        report_to="none",
    )
    train = Dataset.from_pandas(pd.read_csv(train_file))
    Trainer(model=model, args=arguments, train_dataset=train).train()
    model.save_pretrained(Path(folder, "model"))

    answers = model.predict(pd.read_csv(test_file)["text"].tolist())
    pd.DataFrame({"prediction": answers}).to_csv(Path(folder, "predictions.csv"), index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
