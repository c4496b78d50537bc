title: Eight public benchmarks
note: >-
  The test splits are the official ones. Where a set has no official valid split, a part of its
  training texts serves as one, and only `final` learns from that part too.

datasets:
  banking77:
    parser: banking77
    <<: &carved {keep_splits: true, valid_from_train: true}
    size: {train: 8500, test: 3080, words: 12, labels: 77}
    published_as: banking77
  banking77-10shot:
    parser: banking77
    <<: *carved
    texts_per_class: 10
    folds: 5
    size: {train: 693, test: 3080, words: 12, labels: 77}
    published_as: banking77-10shot
    note: >-
      banking77-10shot has 10 labelled texts per class, in train and valid together. They are our
      own seeded draw, and not the one behind the published figures.
  clinc150-imbalanced:
    parser: clinc150-imbalanced
    keep_splits: true
    size: {train: 10625, test: 5500, words: 8, labels: 161}
    published_as: clinc150-imbalanced
    note: In clinc150-imbalanced, out of scope is the top-level class oos, with 100 training texts.
  trec:
    parser: trec
    <<: *carved
    valid: 0.1
    size: {train: 4900, test: 500, words: 10, labels: 56}
    published_as: trec
    note: Ten of trec's test texts also stand in its official training file, and are kept in both.
  goemotions:
    parser: goemotions
    keep_splits: true
    size: {train: 43410, test: 5427, words: 13, labels: 28}
    published_as: goemotions
  germeval2018:
    parser: germeval2018
    <<: *carved
    size: {train: 4250, test: 3532, words: 20, labels: 5}
    published_as: germeval2018
  reuters90:
    parser: reuters90
    <<: *carved
    size: {train: 6600, test: 3019, words: 128, labels: 90}
    published_as: reuters90
  hallmarks-of-cancer:
    parser: hallmarks-of-cancer
    keep_splits: true
    size: {train: 1303, test: 366, words: 244, labels: 37}
  chemical-exposure:
    parser: chemical-exposure
    keep_splits: true
    size: {train: 2555, test: 722, words: 277, labels: 32}

# The blocks with `refit` hold the methods and the encoder that `labelspace compare` chooses for each
# set with its default budget, on each text's first 128 tokens. The PubMed abstracts are read whole.
blocks:
  - &recipe
    datasets: [banking77, trec]
    methods: [tfidf-linear, embedding-linear, tree-anchors, ensemble]
    refit: valid
    entries: &entries
      ensemble: {settings: {members: [tfidf-linear, embedding-linear, tree-anchors]}}
    defaults: &large
      {encoder: sentence-transformers/all-mpnet-base-v2, max_tokens: 128, pooled: false}
    note: On banking77, clinc150-imbalanced and trec the frozen encoder is all-mpnet-base-v2.
  - <<: *recipe
    datasets: [banking77-10shot]
    entries: {<<: *entries, tree-anchors: {settings: {epochs: 18, patience: 10}}}
  - <<: *recipe
    datasets: [clinc150-imbalanced]
    defaults: {<<: *large, other: oos}
  - <<: *recipe
    datasets: [goemotions, reuters90]
    defaults: {<<: *large, encoder: sentence-transformers/all-MiniLM-L6-v2}
    note: On goemotions and reuters90 the frozen encoder is all-MiniLM-L6-v2.
  - <<: *recipe
    datasets: [germeval2018]
    defaults: {<<: *large, encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2}
    note: On germeval2018 the frozen encoder is paraphrase-multilingual-MiniLM-L12-v2.
  - &abstracts
    <<: *recipe
    datasets: [chemical-exposure]
    defaults:
      {<<: *large, encoder: sentence-transformers/all-MiniLM-L6-v2, max_tokens: 1024, windows: true}
    note: >-
      On hallmarks-of-cancer and chemical-exposure the frozen encoder is all-MiniLM-L6-v2, which
      reads each whole abstract in windows.
  - <<: *abstracts
    datasets: [hallmarks-of-cancer]
    entries: {<<: *entries, tree-anchors: {settings: {epochs: 9, patience: 10}}}

  # The layer sizes are the methods' defaults, which are the HCL-MTC paper's.
  - &hcl
    datasets: [trec]
    methods: [hcl-mtc, hiagm-tp, hcl-mtc-no-similarity, hcl-mtc-no-contrastive, rcnn]
    seeds: 3
    defaults: &short
      vectors: encoder
      stopwords: none
      min_count: 1
      lr: 0.002
      schedule: linear
      epochs: 8
      patience: 8
      dropout: 0.2
      logit_dropout: 0.0
      decoding: path
      test_batch_size: 512
    note: >-
      hcl-mtc, its ablations, hiagm-tp and rcnn have the HCL-MTC paper's layer sizes, and share
      these departures from it. The word vectors are all-MiniLM-L6-v2's input table (384-d), not
      GloVe 300-d. Stop words and words seen once are kept, since the texts are short questions.
      They train for 8 epochs at rate 0.002 with a linear warm-up and decay, not to convergence at
      0.0001. Dropout is 0.2, not 0.5, and there is none on the logits. The answer is the most
      probable path, not each label above 0.5. CPU time limited the epochs. The rate, epochs and
      decoding were chosen by macro-F1 on trec's valid split, from two runs of hiagm-tp.
  - <<: *hcl
    datasets: [clinc150-imbalanced]
    seeds: 1
    defaults: {<<: *short, epochs: 4}
    note: >-
      On clinc150-imbalanced these five keep trec's settings, but train for 4 epochs, which are a
      few more steps.
  - datasets: [trec]
    methods: [hr-dgcnn, he-agcrcnn]
    defaults: *short
    entries:
      hr-dgcnn: {settings: {centres: 22, slots: 6}}
      he-agcrcnn:
        settings: {centres: 12, slots: 8, channels: 96, hidden: 96, capsules: 16, shared: true}
    note: hr-dgcnn and he-agcrcnn have the same schedule, on grids that fit a short question.

  - datasets: [trec]
    methods: [finetune, hgclr, hpt, hbgl]
    defaults:
      encoder: distilbert/distilbert-base-uncased
      max_tokens: 64
      epochs: 2
      batch_size: 16
      lr: 1.0e-4
      schedule: linear
      warmup_steps: 0
      decoding: path
    entries:
      finetune: {settings: {lr: 0.01, backbone_lr: 1.0e-4}, note: its linear head has rate 0.01.}
      hbgl:
        settings: {label_steps: 30, label_copies: 8}
        note: the label vectors are trained for 30 steps of 8 trees, not 300 steps of 32.
    note: >-
      finetune, hgclr, hpt and hbgl are reduced runs, which CPU time limited. They fine-tune
      distilbert-base-uncased, not BERT, for 2 epochs at rate 0.0001 with a linear warm-up and
      decay, where their authors train to convergence at 0.00003. The answer is the most probable
      path. None of this was tuned.

tables:
  public-data: &all
    [banking77, banking77-10shot, clinc150-imbalanced, trec, goemotions, germeval2018, reuters90,
     hallmarks-of-cancer, chemical-exposure]
  public: {datasets: *all, without: [public-hcl, public-modern]}
  public-claims: *all
  public-hcl: {datasets: &trees [trec, clinc150-imbalanced], without: [public, public-modern]}
  public-modern: {datasets: [trec], without: [public, public-hcl]}
  hcl-table2: *trees
  hcl-table3: {datasets: *trees, without: [public, public-modern, hcl-table4]}
  hcl-table4: {datasets: *trees, without: [public, public-modern, hcl-table3]}
  claims: *trees

figures:
  hcl-figure1: trec
  hcl-depth: trec
