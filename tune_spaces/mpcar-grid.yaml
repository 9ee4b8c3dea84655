title: "The MPCAR paper's tuning grid"
data:
  - Amazon_Instant_Video
  - Musical_Instruments
  - Beauty
  - Cell_Phones_and_Accessories
  - Grocery_and_Gourmet_Food
  - Health_and_Personal_Care
  - Office_Products
  - Baby
  - Digital_Music
  - Pet_Supplies
models: [mpcar]
grid:
  batch_size: [32, 64, 128, 256]
  learning_rate: [0.0001, 0.0005, 0.001, 0.005]
  pointers: [1, 3, 5, 8, 10]
settings:
  local_steps: 1
  word_vectors: glove.6B.50d
  dropout: 0.2
  factors: 10
search: {}
