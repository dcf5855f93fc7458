"""The record of runs and models in MLflow. No other package imports MLflow."""
