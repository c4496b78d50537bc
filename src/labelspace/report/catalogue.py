"""Which entries each of the papers' tables and figures shows, and under which names."""

LSCL_GROUPS = {
    "SOTA baselines": {"setconv": "SetConv", "gile": "GILE", "bertgcn": "BertGCN"},
    "Contrastive baselines": {"scl": "SCL", "kcl": "KCL"},
    "Proposed": {"hlscl": "HLSCL", "elscl": "ELSCL", "lscl-w": "LSCL-W"},
    "Added baselines": {
        "ce": "Cross-entropy",
        "weighted-ce": "Weighted CE",
        "focal": "Focal",
        "class-balanced": "Class-balanced",
        "ldam-drw": "LDAM-DRW",
        "logit-adjusted": "Logit-adjusted",
        "oversampled": "Oversampled",
    },
}
LSCL_ABLATIONS = {
    "": {
        "elscl": "ELSCL (L2, frozen encoder)",
        "elscl-l1": "L1 distance",
        "elscl-table": "Seeded table",
        "elscl-finetuned": "Fine-tuned encoder",
    }
}
HCL_GROUPS = {
    "Flat models": {"cnn": "CNN", "rnn": "RNN", "rcnn": "RCNN"},
    "Hierarchical models": {
        "hr-dgcnn": "HR-DGCNN",
        "he-agcrcnn": "HE-AGCRCNN",
        "hilap": "HiLAP",
        "hmcn": "HMCN",
        "hft": "HFT(M)",
        "htrans": "HTrans",
        "sgm": "SGM",
        "hiagm-la": "HiAGM-LA",
        "hiagm-tp": "HiAGM-TP",
    },
    "Proposed": {"hcl-mtc": "HCL-MTC"},
    "Added baseline": {"tfidf-linear": "TF-IDF SVM"},
}
HCL_ABLATIONS = {
    "": {
        "hcl-mtc": "HCL-MTC",
        "hcl-mtc-no-similarity": "w/o similarity",
        "hcl-mtc-no-contrastive": "w/o contrastive loss",
    }
}
CONTROLS = ("tfidf-linear", "frozen-head", "finetune")
GENERAL_GROUPS = {
    group: {name: name for name in names}
    for group, names in {
        "Controls": CONTROLS,
        "Frozen encoder": ("tree-anchors", "ensemble", "ensemble-graph"),
        "Fine-tuned encoder": ("tree-anchors-finetuned", "ensemble-finetuned"),
    }.items()
}

FIGURE_ENTRIES: dict[str, tuple[str, ...]] = {
    "lscl-figure1": ("scl-2d", "elscl-2d"),
    "lscl-figure3": ("elscl-2d", "hlscl-2d"),
    "lscl-figure4": ("lscl-w",),
    "hcl-figure1": ("hcl-mtc",),
    "hcl-figure3": (),
    "hcl-figure4": (),
    "hcl-depth": ("rcnn", "hiagm-tp", "hcl-mtc"),
}

FOOTNOTES = {
    "lscl-w": "With two classes LSCL-W's loss equals ELSCL's, so a difference there is noise.",
    "bertgcn": "BertGCN's graph holds the training texts alone. The original also put the test "
    "texts in it.",
    "he-agcrcnn": "HE-AGCRCNN and HTrans are reconstructions, made without their authors' code.",
    "hiagm-la": "The paper prints 64.61 for HiAGM-LA's micro-F1 on WoS. That is below its "
    "macro-F1, and is most likely a misprint of 84.61.",
}
