title: The general methods on samples of the papers' data
note: The encoder is all-MiniLM-L6-v2.

datasets:
  emotion:
    file: subsets/splits/emotion.parquet
    columns: &columns {label: [labels], path_sep: " > ", split: split}
    keep_splits: true
    size: {train: 16000, test: 2000, words: 19, labels: 6}
    published_as: emotion
  amazon2018:
    file: subsets/splits/amazon2018.parquet
    columns: *columns
    keep_splits: true
    size: {train: 12000, test: 1500, words: 45, labels: 2}
    published_as: amazon
    note: amazon2018 is a 9:1 sample of Amazon Review Data 2018, a stand-in for the paper's MARC.
  wos-sample:
    file: subsets/splits/wos-sample.parquet
    columns: *columns
    keep_splits: true
    size: {train: 4248, test: 1326, words: 200, labels: 141}
    published_as: wos
    note: wos-sample is 14% of Web of Science, with splits of its own.
  rcv1-sample:
    file: subsets/splits/rcv1-sample.parquet
    columns: *columns
    keep_splits: true
    size: {train: 19326, test: 5522, words: 124, labels: 102}
    published_as: rcv1
    note: rcv1-sample is 3% of RCV1-v2, as stems in alphabetical order, with splits of its own.
  arxiv-sample:
    file: subsets/splits/arxiv-sample.parquet
    columns: *columns
    keep_splits: true
    size: {train: 15281, test: 4366, words: 140, labels: 167}
    note: arxiv-sample is in neither paper.

entries:
  elscl-2d: &plane
    method: elscl
    settings: {dimensions: 2, temperature: 0.2, lr: 0.0005}
    note: temperature 0.2 and rate 0.0005, which keep the texts near enough to draw.
  hlscl-2d: {<<: *plane, method: hlscl}
  scl-2d: {method: scl, settings: {dimensions: 2, probe: mean}}
  frozen-head:
    method: finetune
    settings: {backbone: frozen, max_tokens: 256, epochs: 10}
    grid: {lr: [0.01, 0.03, 0.1]}
  tree-anchors-finetuned: {method: tree-anchors, settings: {backbone: finetune}}
  ensemble-graph: {method: ensemble, settings: {members: [tfidf-linear, tree-anchors, hcl-mtc]}}
  ensemble-finetuned:
    method: ensemble
    settings: {members: [tfidf-linear, tree-anchors, finetune, tree-anchors-finetuned]}

blocks:
  - datasets: [amazon2018]
    methods: [elscl-2d, hlscl-2d, scl-2d]
    defaults: {epochs: 5, schedule: linear, lr: 0.002}
    note: The models in two dimensions train for 5 epochs, with a linear warm-up and decay.

  # These runs of hcl-mtc are the third member of ensemble-graph.
  - datasets: [wos-sample]
    methods: [hcl-mtc]
    defaults: &short
      vectors: subsets/glove/glove.6B.100d.subset.txt.gz
      stopwords: subsets/stopwords/english
      decoding: threshold
      epochs: 16
      patience: 16
      schedule: linear
      lr: 0.006
      dropout: 0.2
      logit_dropout: 0.0
      node_size: 32
    note: >-
      hcl-mtc trains at rate 0.006 with a linear warm-up and decay, dropout 0.2, no dropout on
      logits, and node size 32, on a subset of GloVe 100-d. On wos-sample it takes 16 epochs.
  - datasets: [rcv1-sample, arxiv-sample]
    methods: [hcl-mtc]
    defaults: {<<: *short, epochs: 6}
    note: On rcv1-sample and arxiv-sample it takes 6 epochs, which are more steps.

  - datasets: [emotion, amazon2018, wos-sample, rcv1-sample, arxiv-sample]
    methods: [tfidf-linear, frozen-head, tree-anchors, ensemble]
  - datasets: [wos-sample, rcv1-sample, arxiv-sample]
    methods: [ensemble-graph]
  - datasets: [emotion, amazon2018, wos-sample]
    methods: [finetune, tree-anchors-finetuned, ensemble-finetuned]
    defaults: {epochs: 3, max_tokens: 128}
    note: Fine-tuning takes 3 epochs over each text's first 128 tokens.

tables:
  hcl-table1: [rcv1-sample, wos-sample, arxiv-sample]
  general:
    datasets: &all [emotion, amazon2018, wos-sample, arxiv-sample, rcv1-sample]
    without: [hcl-mtc, elscl-2d, hlscl-2d, scl-2d]
  general-claims: *all

figures:
  lscl-figure1: amazon2018
  lscl-figure3: amazon2018
  hcl-figure3: rcv1-sample
  hcl-figure4: wos-sample
