# The recipe of section II-A, for `pixel-adapt fit --method cyclegan|cut --preset paper`. It needs a GPU.
steps: 0 # 0 counts epochs instead
epochs: 200 # an epoch draws as many crops as the larger set has images
batch: 1 # in each process
learning_rate: 0.0002 # Adam, with betas 0.5 and 0.999
decay_from: 0.5 # constant for this share of the fit, then falling linearly to 0
crop: 256 # at native resolution
grid: 1 # crops start on multiples of this
flip: true
averaging: 0 # decay of a moving average of the generator's weights
precision: auto # mixed on CUDA; or fp32, bf16, fp16
reviews: 200 # how often the generator is checked, scored and pictured

# The generator: ResNet-9
width: 64
blocks: 9
norm: instance # or affine, none
skip: false # true adds the input to the output
antialias: false

discriminator: SD # ESD, DAIS, CDOD, large, SD-A, ESD-A, BD-A, or layers such as "64/2, 128/1, 1/1"
discriminator_width: 1 # a factor on its channels
discriminator_norm: instance # gives the paper's Table I; its Fig. 3 says batch
discriminator_sees: pixels # or detail, a high-pass of them

# CycleGAN
cycle_weight: 10
identity_weight: 5 # equation 1 says 0.5, a setting that CycleGAN's code multiplies by the cycle weight
pool: 50

# CUT
nce_weight: 1
nce_patches: 256
nce_width: 256
nce_temperature: 0.07
