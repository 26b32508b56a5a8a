namespace: shop
platform: aws
components:
  db:
    ports: 5432
    expose: private
    allow: 10.0.0.0/16
