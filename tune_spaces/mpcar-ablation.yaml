title: "The MPCAR paper's Figure 6: with and without the fusion gate"
data: [Beauty, Cell_Phones_and_Accessories, Baby, Pet_Supplies]
models: [mpcar, mpcar-rg]
settings:
  local_steps: 1
  word_vectors: glove.6B.50d
search: {}
grow_batches: false
