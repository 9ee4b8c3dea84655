# The defaults from which the names of default folders are made: those of release 0.2.0. Never edit them.
# They train nothing. They let a command find its folder, whatever today's defaults are.
models: [mf, mpcar, mpcar-plus]
amazon: [mf, deepconn, d-att, narre, mpcn, mpcar, mpcar-plus]
asha: {grace_epochs: 2, reduction: 3.0}
settings: {
  split: null, split_seed: 0, max_words: 60, shuffle_reviews: false, word_vectors: null,
  batch_size: 128, learning_rate: 0.001, weight_decay: 1.0e-6, optimiser: adam, dropout: 0.2,
  epochs: 20, patience: 3, seed: 0, factors: 16, pointers: 3, pointer_noise: 1.0, max_reviews: 20,
  document_words: 500, word_dim: 50, filters: 50, filter_width: 3, stride: 1,
  user_tower: cnn, item_tower: cnn, tower_size: 32, freeze_words: false,
}
model_settings:
  mf: {learning_rate: 0.003, weight_decay: 0.0002}
  deepconn-lstm: &recurrent
    {user_tower: lstm, item_tower: lstm, filters: 64, tower_size: 64, learning_rate: 0.003, dropout: 0.5}
  deepconn-gru: {<<: *recurrent, user_tower: gru, item_tower: gru}
  d-att: {patience: 5}
  narre: {dropout: 0.5}
  mpcar-rg: {dropout: 0.5}
  mpcar: {dropout: 0.5}
  mpcar-plus: {learning_rate: 0.002, weight_decay: 0.0001}
search:
  mf: &trained {batch_size: [32, 64, 128, 256], learning_rate: {low: 0.0001, high: 0.005, log: true}}
  deepconn: &text {<<: *trained, dropout: {low: 0.0, high: 0.7, log: false}}
  deepconn-dp: *text
  deepconn-lstm: *text
  deepconn-gru: *text
  d-att: *text
  narre: *text
  mpcn: &pointers {<<: *text, pointers: [1, 2, 3, 5, 8, 10]}
  mpcar-rg: *pointers
  mpcar: *pointers
  mpcar-plus: *pointers
model_search:
  mf:
    weight_decay: {low: 0.00001, high: 0.01, log: true}
    factors: [4, 8, 16, 32, 64]
  mpcar-plus:
    batch_size: [128, 256]
    learning_rate: {low: 0.0007, high: 0.004, log: true}
    weight_decay: {low: 0.00001, high: 0.0005, log: true}
    pointers: [1, 2, 3]
    dropout: {low: 0.1, high: 0.5, log: false}
