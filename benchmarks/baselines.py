"""Each case as a careful user of PyTorch and transformers would write it.

Every baseline has batches of like length and fused Adam, and caches the states of a frozen encoder.
It gets the same threads, precision and allocator setting as labelspace.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from benchmarks import corpora, plain
from benchmarks.workload import Timer, Workload, seconds
from labelspace.datasets.resources import Need
from labelspace.training.batches import bucketed, cut
from labelspace.training.devices import has_bf16

ELSCL_EPOCHS = 10
TEXTS_PER_ENCODER_BATCH = 64


def _epoch(
    workload: Workload, lengths: np.ndarray, loss: Callable[[np.ndarray], Tensor]
) -> Callable[[], None]:
    """One epoch of the usual loop. `loss` takes the row numbers of a batch."""
    model, device, rng = workload.model.train(), workload.device, np.random.default_rng(0)
    optimizer = torch.optim.Adam(model.parameters(), model.settings.lr, fused=True)

    def epoch() -> None:
        rows = rng.permutation(workload.count)
        for batch in bucketed(rows, lengths, model.settings.batch_size, rng):
            with torch.autocast(device.type, torch.bfloat16, enabled=has_bf16(device)):
                batch_loss = loss(batch)
            batch_loss.backward()
            optimizer.step()
            optimizer.zero_grad()

    return epoch


def hcl_mtc_training(workload: Workload) -> Timer:
    """One epoch of the equations in `plain`."""
    examples = workload.examples()

    def loss(rows: np.ndarray) -> Tensor:
        batch = examples.batch(rows, workload.device)
        return plain.hcl_mtc_loss(workload.model, *batch["words"], batch.targets)

    epoch = _epoch(workload, examples.lengths, loss)
    return lambda: seconds(epoch)


def hcl_mtc_prediction(workload: Workload) -> Timer:
    """From raw texts to labels, with the texts sorted by length."""

    @torch.inference_mode()
    def predict() -> Tensor:
        examples = workload.examples()
        by_length = examples.lengths.argsort()
        logits = [
            plain.hcl_mtc(workload.model, *examples.batch(rows, workload.device)["words"])[0]
            for rows in cut(by_length, workload.model.settings.batch_size)
        ]
        return torch.cat(logits).cpu()[by_length.argsort()] > 0

    return lambda: seconds(predict)


def _pretrained(workload: Workload, model_class: str, **options: Any) -> tuple[Any, Any]:
    import transformers

    source = corpora.RESOURCES.path(Need("encoder", workload.sample.encoder))
    model = getattr(transformers, model_class).from_pretrained(source, **options)
    return model.to(workload.device), transformers.AutoTokenizer.from_pretrained(source)


def elscl_training(workload: Workload) -> Timer:
    """Encode each text once, keep its token states in memory, and train on those."""
    (network, tokenizer), device = _pretrained(workload, "AutoModel"), workload.device
    limit = workload.model.settings.max_tokens

    @torch.no_grad()
    def encode() -> list[Tensor]:
        ids = tokenizer(workload.texts, truncation=True, max_length=limit)["input_ids"]
        states: dict[int, Tensor] = {}
        for rows in cut(np.argsort([len(each) for each in ids]), TEXTS_PER_ENCODER_BATCH):
            inputs = tokenizer.pad({"input_ids": [ids[row] for row in rows]}, return_tensors="pt")
            hidden = network(**inputs.to(device)).last_hidden_state
            states |= {row: hidden[place, : len(ids[row])] for place, row in enumerate(rows)}
        return [states[row] for row in range(len(ids))]

    cache = encode()
    lengths = torch.tensor([len(each) for each in cache], device=device)
    classes = torch.as_tensor(workload.labels.indices, device=device).long()

    def loss(rows: np.ndarray) -> Tensor:
        states = pad_sequence([cache[row] for row in rows], batch_first=True)
        mask = torch.arange(states.shape[1], device=device) < lengths[rows, None]
        return F.cross_entropy(plain.elscl(workload.model, states, mask), classes[rows])

    epoch = _epoch(workload, lengths.cpu().numpy(), loss)
    return lambda: seconds(encode) + ELSCL_EPOCHS * seconds(epoch)


def fine_tuning(workload: Workload) -> Timer:
    """One epoch of the transformers Trainer. Like labelspace, it does not clip gradients."""
    import transformers

    settings, classes = workload.model.settings, workload.labels.indices.tolist()
    model, tokenizer = _pretrained(
        workload, "AutoModelForSequenceClassification", num_labels=workload.labels.shape[1]
    )
    rows = [
        {**tokenizer(text, truncation=True, max_length=settings.max_tokens), "label": label}
        for text, label in zip(workload.texts, classes, strict=True)
    ]
    # The Trainer's `group_by_length` pads more on a sample than on a whole set, so it gets ours.
    lengths, rng = np.array([len(row["input_ids"]) for row in rows]), np.random.default_rng(0)
    batches = bucketed(rng.permutation(len(rows)), lengths, settings.batch_size, rng)
    rows = [rows[number] for number in np.concatenate(batches)]
    arguments = transformers.TrainingArguments(
        str(workload.folder / "trainer"),
        per_device_train_batch_size=settings.batch_size,
        num_train_epochs=1,
        train_sampling_strategy="sequential",
        optim="adamw_torch_fused",
        max_grad_norm=0,
        use_cpu=workload.device.type == "cpu",
        bf16=has_bf16(workload.device),
        save_strategy="no",
        disable_tqdm=True,
    )
    trainer = transformers.Trainer(model, arguments, train_dataset=rows, processing_class=tokenizer)
    trainer.remove_callback(transformers.PrinterCallback)
    return lambda: seconds(trainer.train)
