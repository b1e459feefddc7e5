target: sign_step:sign_step
reads: [constraint, lr]
threshold: 1.0e-6
