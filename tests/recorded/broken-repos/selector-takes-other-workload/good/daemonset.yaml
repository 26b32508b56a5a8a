apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: blockstore-node
spec:
  selector:
    matchLabels:
      app: blockstore
      role: node
  template:
    metadata:
      labels:
        app: blockstore
        role: node
    spec:
      containers:
      - name: main
        image: example.com/blockstore-node:1.0
        ports:
        - containerPort: 7700
          name: api
