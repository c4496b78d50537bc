# The tables, figures and claims of the HCL-MTC paper. docs/tables.md explains the keys.

tables:
  hcl-table1:
    kind: datasets
    title: "HCL-MTC Table 1: the data"
  hcl-table2:
    kind: settings
    title: "HCL-MTC Table 2: the settings of hcl-mtc"
    entry: hcl-mtc
    rows:
      hidden: {title: GRU hidden units, published: 64}
      regions: {title: CNN region sizes, published: [2, 3, 4]}
      filters: {title: CNN filters per region}
      node_size: {title: Node size}
      max_words: {title: Token length, published: 256}
      vocabulary: {title: Vocabulary size, published: 60000}
      min_count: {title: Minimum count of a word, published: 2}
      vectors: {title: Word vectors, published: glove.6B.300d}
      lr: {title: Learning rate, published: 0.0001}
      schedule: {title: Rate schedule}
      epochs: {title: Maximum epochs, published: 400}
      patience: {title: Patience, published: 50}
      decoding: {title: Decoding (threshold 0.5), published: threshold}
      dropout: {title: Dropout, published: 0.5}
      logit_dropout: {title: Logit dropout}
      gru_dropout: {title: GRU dropout, published: 0.1}
      node_dropout: {title: Node dropout, published: 0.05}
      batch_size: {title: Train batch size, published: 64}
      test_batch_size: {title: Test batch size, published: 512}
      epsilon: {title: Adam's epsilon, published: 1.0e-6}
      recursive: {title: Recursive regulariser's weight, published: 1.0e-6}
      contrastive: {title: Contrastive loss's weight, published: 1.0e-5}
    note: As in the paper, the GRU has one layer, and Adam's betas are 0.9 and 0.999.
  hcl-table3:
    kind: scores
    title: "HCL-MTC Table 3: the methods"
    percent: true
    groups:
      Flat models: {cnn: CNN, rnn: RNN, rcnn: RCNN}
      Hierarchical models:
        hr-dgcnn: HR-DGCNN
        he-agcrcnn: HE-AGCRCNN
        hilap: HiLAP
        hmcn: HMCN
        hft: HFT(M)
        htrans: HTrans
        sgm: SGM
        hiagm-la: HiAGM-LA
        hiagm-tp: HiAGM-TP
      Proposed: {hcl-mtc: HCL-MTC}
      Later model: {hitin: HiTIN}
      Added baseline: {tfidf-linear: TF-IDF SVM}
    footnotes:
      he-agcrcnn: HE-AGCRCNN and HTrans are reconstructions, made without their authors' code.
      hiagm-la: >-
        The paper prints 64.61 for HiAGM-LA's micro-F1 on WoS. That is below its macro-F1, and is
        most likely a misprint of 84.61.
  hcl-table4:
    kind: scores
    title: "HCL-MTC Table 4: the ablations"
    percent: true
    groups:
      "":
        hcl-mtc: HCL-MTC
        hcl-mtc-no-similarity: w/o similarity
        hcl-mtc-no-contrastive: w/o contrastive loss
        hcl-mtc-printed: Equations 5 to 8 as printed
        hcl-mtc-released: As released by its authors

figures:
  hcl-figure1: {kind: label-tree, entries: [hcl-mtc]}
  hcl-figure3: {kind: level-counts}
  hcl-figure4: {kind: level-counts}
  hcl-depth: {kind: depth-and-frequency, entries: [rcnn, hiagm-tp, hcl-mtc]}

claims:
  hcl-mtc-beats-hiagm-tp: &beats
    text: HCL-MTC beats HiAGM-TP
    entry: hcl-mtc
    beats: hiagm-tp
    metrics: [micro_f1, macro_f1]
  similarity-helps: {<<: *beats, text: The similarity helps, beats: hcl-mtc-no-similarity}
  contrastive-loss-helps:
    {<<: *beats, text: The contrastive loss helps, beats: hcl-mtc-no-contrastive}
  gain-in-deep-labels:
    {<<: *beats, text: The gain lies in deep labels, metrics: [deep_less_top_f1]}
