title: "The MPCAR paper's Figure 3: dropout in the five neural models"
data: [Amazon_Instant_Video, Digital_Music]
models: [deepconn, d-att, narre, mpcn, mpcar]
grid:
  dropout: [0, 0.1, 0.3, 0.5, 0.7, 0.9]
settings:
  local_steps: 1
  word_vectors: glove.6B.50d
search: {}
grow_batches: false
