# The proxy's own configuration, for ../login.yaml.
server:
  bindAddress: 0.0.0.0:4180
upstreamConfig:
  upstreams:
    # claimwatch serves from /, so the prefix is taken off.
    - id: claimwatch
      uri: http://127.0.0.1:9753
      path: ^/claimwatch/(.*)
      rewriteTarget: /$1
providers:
  - id: company
    provider: oidc
    clientID: claimwatch
    clientSecret: ${CLIENT_SECRET}
    scope: openid email
    oidcConfig:
      issuerURL: https://login.example.com
      emailClaim: email
      audienceClaims: [aud]
