title: Nine public benchmarks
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
  emotion:
    parser: emotion
    keep_splits: true
    size: {train: 16000, test: 2000, words: 19, labels: 6}
    published_as: emotion

entries:
  elscl-l1: {method: elscl, settings: {distance: l1}}
  elscl-table: {method: elscl, settings: {backbone: table}}
  elscl-finetuned: {method: elscl, settings: {backbone: finetune}}
  lscl-w-printed: {method: lscl-w, settings: {printed: true, distance: l1}}
  flat-bert:
    method: finetune
    settings: {text_vector: first, output: sigmoid, priors: false, calibrate: false}
    note: >-
      finetune with HGCLR's head: the first token's state, one sigmoid per label, and no prior
      logits.

# The blocks with `refit` hold what `labelspace compare` chooses for each set with its default budget.
blocks:
  - &recipe
    datasets: [banking77]
    methods: [tfidf-linear, nb-svm, word-cnn, embedding-linear, tree-anchors, ensemble]
    refit: valid
    entries: &entries
      word-cnn: {settings: {epochs: 3, batch_size: 64}}
      ensemble: &blend {settings: {members: [nb-svm, word-cnn, embedding-linear, tree-anchors]}}
    defaults: &large
      encoder: sentence-transformers/all-mpnet-base-v2
      max_tokens: 128
      windows: true
      inner_layers: true
      label_texts: true
      pooled: false
    note: On banking77, clinc150-imbalanced and trec the frozen encoder is all-mpnet-base-v2.
  - <<: *recipe
    datasets: [clinc150-imbalanced]
    defaults: {<<: *large, other: oos}
  - <<: *recipe
    datasets: [trec]
    methods: [tfidf-linear, nb-svm, embedding-linear, tree-anchors, finetune, ensemble]
    seeds: 3
    entries:
      finetune: {settings: {encoder: sentence-transformers/all-MiniLM-L6-v2}}
      ensemble: {settings: {members: [nb-svm, embedding-linear, tree-anchors, finetune]}}
  - <<: *recipe
    datasets: [banking77-10shot]
    methods: [tfidf-linear, nb-svm, embedding-linear, tree-anchors, ensemble]
    seeds: 3
    entries:
      tree-anchors: {settings: {epochs: 18, patience: 10}}
      ensemble: {settings: {members: [nb-svm, embedding-linear, tree-anchors]}}
  - <<: *recipe
    datasets: [germeval2018]
    entries: {ensemble: *blend}
    defaults: {<<: *large, encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2}
    note: On germeval2018 the frozen encoder is paraphrase-multilingual-MiniLM-L12-v2.
  - &small
    <<: *recipe
    datasets: [goemotions]
    entries: {ensemble: *blend, word-cnn: {settings: {epochs: 3, batch_size: 128}}}
    defaults: &minilm {<<: *large, encoder: sentence-transformers/all-MiniLM-L6-v2}
    note: The frozen encoder is all-MiniLM-L6-v2 unless a note names another. It reads long texts in windows.
  - <<: *small
    datasets: [emotion]
    methods: [tfidf-linear, nb-svm, word-cnn, embedding-linear, tree-anchors, finetune, ensemble]
    entries:
      <<: *entries
      finetune: {settings: {layers: 2, backbone_lr: 5.0e-4, batch_size: 64, epochs: 2, refit: false}}
      ensemble: {settings: {members: [nb-svm, word-cnn, embedding-linear, tree-anchors, finetune]}}
  - &long
    <<: *small
    datasets: [chemical-exposure, reuters90]
    entries: {ensemble: *blend}
    defaults: {<<: *minilm, max_tokens: 1024}
  - <<: *long
    datasets: [hallmarks-of-cancer]
    entries:
      ensemble: *blend
      word-cnn: &longer {settings: {epochs: 9, patience: 10}}
      tree-anchors: *longer

  # The LSCL paper's Table 2. The methods' defaults are its schedule, with early stopping.
  - &lscl
    datasets: [emotion]
    methods:
      [weighted-ce, focal, class-balanced, ldam-drw, logit-adjusted, oversampled, elscl-l1,
       elscl-table, elscl-finetuned]
    note: On emotion the encoder is all-MiniLM-L6-v2, and not the LSCL paper's 4-layer BERT.
  - <<: *lscl
    methods: [setconv, gile, bertgcn, scl, kcl, hlscl, elscl, lscl-w, ce, lscl-w-printed]
    seeds: 3
    entries:
      setconv:
        settings: {episodes: 250}
        note: epochs of 250 episodes, not 1,000.
      bertgcn: {settings: {epochs: 100}, note: up to 100 epochs per stage.}

  # The HCL-MTC paper's Tables 3 and 4.
  - &hcl
    datasets: [hallmarks-of-cancer]
    methods: [hcl-mtc, hiagm-tp, hcl-mtc-no-similarity, hcl-mtc-no-contrastive]
    seeds: 3
    defaults: &words
      vectors: encoder
      stopwords: sklearn
      decoding: threshold
      batch_size: 32
      lr: 0.003
      epochs: 40
      patience: 8
      dropout: 0.3
      logit_dropout: 0.0
      node_size: 32
    note: >-
      On hallmarks-of-cancer the word networks share these departures from the HCL-MTC paper. The
      word vectors are all-MiniLM-L6-v2's input table (384-d), not GloVe 300-d. They train in
      batches of 32 at rate 0.003, until 8 epochs bring no gain. Dropout is 0.3, there is none on
      the logits, and the node size is 32. This is the better on valid of two schedules for hiagm-tp.
  - <<: *hcl
    methods: [cnn, rnn, rcnn, hr-dgcnn, he-agcrcnn, hilap, hmcn, hft, htrans, sgm, hiagm-la, hitin]
    seeds: 1
    entries:
      rnn:
        settings: {pooling: mean, epochs: 80}
        note: the mean of the GRU's states, which does better on valid than the last ones.
      hr-dgcnn:
        settings: {centres: 64, slots: 6, lr: 0.001, epochs: 80}
        note: a grid of 64 x 6 words, and its authors' rate of 0.001.
      hilap:
        settings: &bow {segments: 1, region: 3, dropout: 0.5}
        note: regions of 3 words, pooled over the whole text, and dropout 0.5.
      hmcn: {settings: *bow, note: the same text encoder as hilap.}
      hft: {settings: {select_on_loss: false}, note: "the epoch is chosen by macro-F1, not by the loss."}
      htrans:
        settings: {top_down: true, hidden: 32, max_words: 256, epochs: 15, patience: 3, transfer_lr: 0.003}
        note: >-
          a child trains on its parent's texts only, and decoding goes top-down. It has 32 units,
          and a patience of 3.
      sgm: {settings: {hidden: 64, layers: 1, epochs: 60}, note: one layer of 64 units.}
      he-agcrcnn:
        settings: {centres: 64, slots: 3, hidden: 64, capsules: 16, shared: true}
        note: a grid of 64 x 3 words, 64 units, and capsule matrices that the rows share.
  - datasets: [trec]
    methods: [hcl-mtc, hiagm-tp, rcnn]
    seeds: 3
    defaults: {<<: *words, stopwords: none, batch_size: 64, decoding: path}
    note: >-
      On trec they keep those settings, but for batches of 64. Stop words are kept, since the texts
      are short questions, and the answer is the most probable path.

  - datasets: [trec]
    methods: [flat-bert, hgclr, hpt, hbgl]
    defaults:
      encoder: google/bert_uncased_L-2_H-128_A-2
      max_tokens: 64
      batch_size: 32
      lr: &rate 5.0e-4
      schedule: constant
      warmup_steps: 150
      epochs: 60
      patience: 6
      decoding: path
    entries:
      flat-bert: {settings: {backbone_lr: *rate}}
      hgclr: {settings: {graph_heads: 8}}
    note: >-
      flat-bert, hgclr, hpt and hbgl fine-tune a 2-layer BERT of width 128, and not BERT-base. Every
      weight has rate 0.0005, in batches of 32, until 6 epochs bring no gain. The answer is the most
      probable path. None of this was tuned.

sweeps:
  ratio:
    dataset: emotion
    over: imbalance_ratio
    values: [1, 10, 100]
    methods: [elscl, ce, logit-adjusted]
    seeds: 2
    defaults: {epochs: 100}

tables:
  public-data: &all
    [banking77, banking77-10shot, clinc150-imbalanced, trec, goemotions, germeval2018, reuters90,
     hallmarks-of-cancer, chemical-exposure, emotion]
  public:
    datasets: *all
    without: [lscl-table2, lscl-ablations, hcl-table3, hcl-table4, public-modern]
  public-claims: *all
  lscl-table2: {datasets: [emotion], without: [public, lscl-ablations]}
  lscl-ablations: {datasets: [emotion], without: [public, lscl-table2]}
  hcl-table2: &tree [hallmarks-of-cancer]
  hcl-table3: {datasets: *tree, without: [public, hcl-table4]}
  hcl-table4: {datasets: *tree, without: [public, hcl-table3]}
  public-hcl: {datasets: [trec], without: [public, public-modern]}
  public-modern: {datasets: [trec], without: [public, public-hcl]}
  claims: [emotion, hallmarks-of-cancer, trec]

figures:
  lscl-figure4: emotion
  hcl-figure1: hallmarks-of-cancer
  hcl-depth: hallmarks-of-cancer
