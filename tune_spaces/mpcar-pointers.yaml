title: "The MPCAR paper's Figures 4 and 5: the number of pointers"
data: [Amazon_Instant_Video, Digital_Music, Grocery_and_Gourmet_Food, Health_and_Personal_Care]
models: [mpcar]
grid:
  pointers: [1, 2, 3, 5, 8, 10]
settings:
  local_steps: 1
  word_vectors: glove.6B.50d
search: {}
grow_batches: false
