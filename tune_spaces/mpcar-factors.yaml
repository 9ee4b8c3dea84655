title: "The MPCAR paper's Figure 2: the number of hidden factors"
data: [Amazon_Instant_Video, Digital_Music]
models: [mpcar]
grid:
  factors: [4, 8, 16, 32, 64]
settings:
  local_steps: 1
  word_vectors: glove.6B.50d
search: {}
grow_batches: false
