"""From a config to fingerprinted jobs. Planning loads no numerical library, so a no-op run is quick."""
