title: "The DeepCoNN paper's Tables 5 to 9: CNN, GRU and LSTM towers, by GloVe size and dropout"
data: [Amazon_Instant_Video]
models: [item-knn, deepconn-dp, deepconn-gru, deepconn-lstm]
grid:
  glove:
    50d: {word_vectors: glove.6B.50d, word_dim: 50}
    100d: {word_vectors: glove.6B.100d, word_dim: 100}
  # Before and after the dense layer. The paper's recurrent dropout is left out.
  dropout: [0, 0.1]
settings:
  local_steps: 1
  split: users
  freeze_words: true
  filters: 64
  tower_size: 64
  learning_rate: 0.001
  weight_decay: 0
search: {}
grow_batches: false
