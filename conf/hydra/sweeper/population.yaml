_target_: hydra_plugins.trpo_lab_sweeper.PopulationSweeper
params: null
