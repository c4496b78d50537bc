title: The LSCL and HCL-MTC papers
costly: true
seeds: 5

datasets:
  amazon:
    parser: marc
    imbalance: {ratio: {positive: 9, negative: 1}, size: 15000}
    valid: 0.1
    test: 0.1
    size: {train: 12000, test: 1500, words: 35, labels: 2}
    published_as: amazon
  emotion:
    parser: emotion
    keep_splits: true
    size: {train: 16000, test: 2000, words: 19, labels: 6}
    published_as: emotion
  rcv1:
    parser: rcv1
    keep_splits: true
    size: {train: 22917, test: 781265, words: 137, labels: 103}
    published_as: rcv1
  wos:
    parser: wos
    keep_splits: true
    size: {train: 30070, test: 9397, words: 131, labels: 141}
    published_as: wos

defaults:
  encoder: google/bert_uncased_L-4_H-256_A-4
  vectors: glove.6B.300d

entries:
  elscl-l1: {method: elscl, settings: {distance: l1}}
  elscl-table: {method: elscl, settings: {backbone: table}}
  elscl-finetuned: {method: elscl, settings: {backbone: finetune}}
  lscl-w-printed: {method: lscl-w, settings: {printed: true, distance: l1}}
  hcl-mtc-printed:
    method: hcl-mtc
    settings:
      {gate: sender, bias: neighbour, contrast_on: input, classifier: per_node, sum_over: labels}
  hcl-mtc-released:
    method: hcl-mtc
    settings:
      {classification: released, contrastive: 0, recursive: 0, edge_multipliers: true, epsilon: 1.0e-8}
  elscl-2d: {method: elscl, settings: {dimensions: 2}}
  hlscl-2d: {method: hlscl, settings: {dimensions: 2}}
  scl-2d: {method: scl, settings: {dimensions: 2, probe: mean}}

blocks:
  # The LSCL paper. Each method's own defaults are the paper's settings.
  - datasets: [amazon, emotion]
    methods:
      [setconv, gile, bertgcn, scl, kcl, hlscl, elscl, lscl-w, ce, weighted-ce, focal,
       class-balanced, ldam-drw, logit-adjusted, oversampled, elscl-l1, elscl-table,
       elscl-finetuned, lscl-w-printed]
  - datasets: [amazon]
    methods: [elscl-2d, hlscl-2d, scl-2d]
    seeds: 1

  # The HCL-MTC paper's Table 2, for the models that share HiAGM's encoder and training.
  - &hiagm
    datasets: [wos]
    methods:
      [cnn, rnn, rcnn, hiagm-la, hiagm-tp, hcl-mtc, hcl-mtc-no-similarity, hcl-mtc-no-contrastive,
       hcl-mtc-printed, hcl-mtc-released, hitin]
    defaults: &hiagm-settings
      <<: &budget {epochs: 400, patience: 50, stopwords: nltk, decoding: threshold}
      lr: 1.0e-4
      test_batch_size: 512
    note: &budget-note >-
      The networks train for up to 400 epochs, with a patience of 50. On rcv1, whose valid split has
      only 232 texts for 103 labels, micro-F1 makes the choices. Elsewhere macro-F1 does.
  - {<<: *hiagm, datasets: [rcv1], defaults: {<<: *hiagm-settings, select: micro_f1}}

  # The other baselines have the same budget, with the rates and sizes of their own papers.
  - &others
    datasets: [wos]
    methods: [hr-dgcnn, he-agcrcnn, hilap, hmcn, hft, sgm, tfidf-linear]
    defaults: *budget
    note: *budget-note
    entries: {tfidf-linear: {settings: {decoding: auto}, note: its decision rule is fitted on valid.}}
  - {<<: *others, datasets: [rcv1], defaults: {<<: *budget, select: micro_f1}}
  - &htrans
    datasets: [wos]
    methods: [htrans]
    defaults: &per-label {stopwords: nltk, decoding: threshold, test_batch_size: 512}
    note: HTrans trains one network per label, each for the few epochs that its paper gives.
  - {<<: *htrans, datasets: [rcv1], defaults: {<<: *per-label, select: micro_f1}}

tables:
  lscl-table1: {datasets: [amazon], without: [lscl-ablations, elscl-2d, hlscl-2d, scl-2d]}
  lscl-table2: {datasets: [emotion], without: [lscl-ablations]}
  lscl-ablations: {datasets: [amazon, emotion], without: [lscl-table1, elscl-2d, hlscl-2d, scl-2d]}
  hcl-table1: [rcv1, wos]
  hcl-table2: [rcv1, wos]
  hcl-table3: {datasets: [rcv1, wos], without: [hcl-table4]}
  hcl-table4: {datasets: [rcv1, wos], without: [hcl-table3]}
  claims: [amazon, emotion, rcv1, wos]

figures:
  lscl-figure1: amazon
  lscl-figure3: amazon
  lscl-figure4: emotion
  hcl-figure1: rcv1
  hcl-figure3: rcv1
  hcl-figure4: wos
  hcl-depth: wos
