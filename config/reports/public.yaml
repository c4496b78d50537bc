# The tables and claims of the public benchmarks. docs/tables.md explains the keys.

tables:
  public-data:
    kind: datasets
    title: The public benchmarks
  public:
    kind: benchmarks
    title: The general methods on the public benchmarks
    entries: [tfidf-linear, nb-svm, word-cnn, embedding-linear, tree-anchors, finetune, ensemble, final]
    metrics:
      banking77: {accuracy: Accuracy}
      banking77-10shot: {accuracy: Accuracy}
      clinc150-imbalanced:
        {"accuracy_without:oos": In-scope accuracy, "recall:oos": Out-of-scope recall}
      trec: {accuracy: Leaf accuracy}
      goemotions: {macro_f1: Macro-F1}
      germeval2018: {leaf_macro_f1: Macro-F1 on 4 classes}
      reuters90: &both {micro_f1: Micro-F1, macro_f1: Macro-F1}
      hallmarks-of-cancer: *both
      chemical-exposure: *both
      emotion: {macro_f1: Macro-F1}
  public-hcl:
    kind: benchmarks
    title: The HCL-MTC paper's methods on trec
    entries: [rcnn, hiagm-tp, hcl-mtc]
    metrics: &trec
      trec: {accuracy: Leaf accuracy, micro_f1: Micro-F1, macro_f1: Macro-F1}
  public-modern:
    kind: benchmarks
    title: Transformer baselines for hierarchical labels, on a 2-layer BERT
    entries: [flat-bert, hgclr, hpt, hbgl]
    metrics: *trec
  public-claims:
    kind: claims
    title: The general methods against the linear controls
    note: The rival is the one of tfidf-linear and embedding-linear that is better on valid.

claims:
  tree-anchors-beats-linear: &linear
    table: public-claims
    entry: tree-anchors
    beats: {among: [tfidf-linear, embedding-linear]}
    metrics: [macro_f1, micro_f1]
  ensemble-beats-linear: {<<: *linear, entry: ensemble}
