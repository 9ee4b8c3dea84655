title: "Does the text help? Real reviews, against reviews shuffled between rows"
data: [Musical_Instruments, Amazon_Instant_Video, Office_Products, Digital_Music]
models: [deepconn, narre, mpcn, mpcar]
grid:
  shuffle_reviews: [false, true]
settings:
  word_vectors: glove.6B.50d
search: {}
