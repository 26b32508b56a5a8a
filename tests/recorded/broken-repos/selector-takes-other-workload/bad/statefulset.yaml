apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: blockstore-helper
spec:
  selector:
    matchLabels:
      app: blockstore
  template:
    metadata:
      labels:
        app: blockstore
    spec:
      containers:
      - name: main
        image: example.com/blockstore-helper:1.0
