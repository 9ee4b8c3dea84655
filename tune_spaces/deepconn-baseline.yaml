title: "The DeepCoNN paper's Table 2: its small baseline tower, and item-cosine neighbours"
data: [Amazon_Instant_Video]
models: [item-knn, deepconn-dp]
grid:
  optimiser: [rmsprop, adam]
settings:
  local_steps: 1
  split: users
  word_vectors: glove.6B.50d
  freeze_words: true
  filters: 2
  filter_width: 8
  stride: 6
  tower_size: 32
  dropout: 0
  weight_decay: 0
search: {}
grow_batches: false
