"""The networks. The same classes hold the starter and the published weights."""
