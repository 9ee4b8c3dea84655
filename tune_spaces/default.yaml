# What a sweep does where neither its flags nor its own config say otherwise.
models: [mf, mpcar, mpcar-plus]
trials: 20

# A list is a choice; low and high are a range. A model is searched only over the settings that it uses.
search:
  batch_size: [32, 64, 128, 256]
  learning_rate: {low: 0.0001, high: 0.005, log: true}
  pointers: [1, 2, 3, 5, 8, 10]
  dropout: {low: 0.0, high: 0.7}

# Added to `search` for one model.
model_search:
  mf:
    weight_decay: {low: 0.00001, high: 0.01, log: true}
    factors: [4, 8, 16, 32, 64]
  mpcar-plus:
    batch_size: [128, 256]
    learning_rate: {low: 0.0007, high: 0.004, log: true}
    weight_decay: {low: 0.00001, high: 0.0005, log: true}
    pointers: [1, 2, 3]
    dropout: {low: 0.1, high: 0.5}

# After 2, 6 and 18 epochs, a trial goes on only if it is in the best third of its study so far.
asha: {grace_epochs: 2, reduction: 3}
