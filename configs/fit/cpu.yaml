# The default for cyclegan and cut: changes to paper.yaml that make a fit useful after minutes on a CPU.
steps: 1500
crop: 72
grid: 16
learning_rate: 0.0007
averaging: 0.99
reviews: 5
width: 8
blocks: 2
norm: none
skip: true
discriminator_width: 0.25
discriminator_sees: detail
cycle_weight: 1
identity_weight: 0.5
nce_patches: 64
nce_width: 32
