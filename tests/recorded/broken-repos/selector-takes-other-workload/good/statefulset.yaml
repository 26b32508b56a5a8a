apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: blockstore-helper
spec:
  selector:
    matchLabels:
      app: blockstore
      role: helper
  template:
    metadata:
      labels:
        app: blockstore
        role: helper
    spec:
      containers:
      - name: main
        image: example.com/blockstore-helper:1.0
