include: ../common.yaml
namespace: search
components:
  query:
    ports: {http: 80:8080, metrics: 9090}
    scrape: metrics
    route: {host: "www.{{ values.domain }}", path: /search, via: edge}
  # The port's name makes it a gRPC route.
  suggest:
    ports: {grpc: 9000}
    route: {host: "rpc.{{ values.domain }}", path: /search.v1.Suggest, via: edge}
  index:
    ports: {transport: 9300}
    expose: headless
    from: query
