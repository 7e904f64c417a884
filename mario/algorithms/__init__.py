"""Ways of learning: PPO with GAE, imitation, distillation and n-step. None knows of Mario."""
