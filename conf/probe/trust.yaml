target: trpo_lab.core.trust_probe:trust
