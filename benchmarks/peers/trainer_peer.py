"""The transformers Trainer, with a schedule that converges and the options that make it quick.

It runs in the peers' environment: python trainer_peer.py ENCODER TRAIN.csv TEST.csv FOLDER
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    Trainer,
    TrainingArguments,
    set_seed,
)


def main(encoder: str, train_file: str, test_file: str, folder: str) -> None:
    """Train and save a model, and write its answers to FOLDER/predictions.csv."""
    train, test = pd.read_csv(train_file), pd.read_csv(test_file)
    class_numbers, classes = pd.factorize(train["label"], sort=True)
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    train_rows = [
        {**tokenizer(text, truncation=True), "label": int(number)}
        for text, number in zip(train["text"], class_numbers, strict=True)
    ]
    test_rows: Any = [tokenizer(text, truncation=True) for text in test["text"]]

    set_seed(0)
    model = AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=len(classes))
    arguments = TrainingArguments(
        folder,
        learning_rate=1e-4,
        warmup_steps=100,
        per_device_train_batch_size=32,
        per_device_eval_batch_size=32,
        num_train_epochs=6,
        weight_decay=0.01,
        train_sampling_strategy="group_by_length",
        use_cpu=True,
        bf16=bool(torch.cpu.get_capabilities().get("avx512_bf16")),
        logging_strategy="epoch",
        save_strategy="no",
    )
    trainer = Trainer(model, arguments, train_dataset=train_rows, processing_class=tokenizer)
    trainer.train()
    trainer.save_model(str(Path(folder, "model")))

    arguments.train_sampling_strategy = "sequential"  # Grouping would shuffle the answers too.
    answers = classes[np.argmax(trainer.predict(test_rows).predictions, axis=1)]
    pd.DataFrame({"prediction": answers}).to_csv(Path(folder, "predictions.csv"), index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
