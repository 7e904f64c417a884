"""Super Mario Bros.: its rules, views and rewards, as a Gymnasium environment and as a Task."""
