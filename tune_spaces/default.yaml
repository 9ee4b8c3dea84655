# What a sweep does where neither its flags nor its own config say otherwise.
# Each model's search space is beside its settings, in raytrain/models/.
models: [mf, mpcar, mpcar-plus, ranker]
trials: 20

# After 2, 6 and 18 epochs, a trial goes on only if it is in the best third of its study so far.
asha: {grace_epochs: 2, reduction: 3}
