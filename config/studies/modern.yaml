title: Transformer baselines for hierarchical labels
costly: true
seeds: 3

datasets:
  rcv1:
    parser: rcv1
    keep_splits: true
    size: {train: 22917, test: 781265, words: 137, labels: 103}
    published_as: rcv1
  wos:
    parser: wos
    keep_splits: true
    size: {train: 30070, test: 9397, words: 200, labels: 141}
    published_as: wos

entries:
  flat-bert:
    method: finetune
    settings:
      {encoder: &bert google-bert/bert-base-uncased, max_tokens: 512, text_vector: first,
       output: sigmoid, priors: false, lr: 3.0e-5, backbone_lr: 3.0e-5, schedule: constant,
       warmup_steps: 2000, batch_size: 12, epochs: 100, patience: 6, calibrate: false,
       decoding: threshold}
    note: >-
      finetune with HGCLR's settings and head: the first token's state, one sigmoid per label, and
      no prior logits.
  tree-anchors:
    settings:
      {encoder: *bert, max_tokens: 512, backbone: finetune, backbone_lr: 3.0e-5, batch_size: 12}
    note: it fine-tunes the same BERT at rate 0.00003, and fits its decision rule on valid.
  hcl-mtc:
    settings:
      {vectors: glove.6B.300d, lr: 1.0e-4, epochs: 400, patience: 50, test_batch_size: 512,
       stopwords: nltk, decoding: threshold}
    note: its paper's settings, on GloVe 300-d.

blocks:
  # The defaults of hgclr, hpt and hbgl are their authors' settings for Web of Science.
  - datasets: [wos]
    methods: &methods [flat-bert, hgclr, hpt, hbgl, tree-anchors, hcl-mtc]
    entries:
      hpt: &hpt
        settings: {two_way: false}
        note: the graph's edges are one-way, as in the code behind the published scores.
  - datasets: [rcv1]
    methods: *methods
    defaults: {select: micro_f1}
    note: On rcv1 the epoch is chosen by micro-F1, since valid has only 232 texts for 103 labels.
    entries:
      hpt: *hpt
      hgclr: {settings: {contrastive: 0.3, keep_above: 0.001}}
      hbgl: {settings: {epochs: 50, patience: 50, label_steps: 100, hidden_labels: [0.15, 0.45]}}

tables:
  modern: [wos, rcv1]

claims:
  - {entry: hgclr, beats: flat-bert, metrics: &both [micro_f1, macro_f1]}
  - {entry: hpt, beats: hgclr, metrics: *both}
  - {entry: hbgl, beats: hgclr, metrics: *both}
  - {entry: tree-anchors, matches: hpt, within: 0.005, metrics: *both}
