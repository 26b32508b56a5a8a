namespace: shop
gateways: {edge: {ingress: traefik, issuer: ca}, rpc: {gateway: rpc}}
components:
  api:
    ports: {http: 80, grpc: 90}
    route: [{host: a.example, path: /api, via: edge}, {host: b.example, port: grpc, via: rpc}]
