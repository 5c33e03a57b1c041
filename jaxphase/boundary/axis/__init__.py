"""The default method along one axis: Kalman filters weigh every gap between readings."""
