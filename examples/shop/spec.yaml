namespace: shop
platform: aws
components:
  db:
    ports: 5432
    expose: private
