include: ../common.yaml
namespace: storefront
components:
  site:
    ports: 80:3000
    route: {host: ["www.{{ values.domain }}", "{{ values.domain }}"], via: edge}
  # On the public host, and for the office alone.
  admin:
    ports: 80:3001
    route: {host: "www.{{ values.domain }}", path: /admin, via: edge, allow: "{{ values.office }}"}
  cart:
    ports: {http: 80:8080, metrics: 9090}
    scrape: {port: metrics, interval: 30s}
    route: {host: "www.{{ values.domain }}", path: /cart, via: edge}
environments:
  # A new release gets a tenth of the requests in one region.
  prod-eu:
    components:
      site: {route: {split: {site: 90, site-canary: 10}}}
      site-canary: {ports: 80:3000}
