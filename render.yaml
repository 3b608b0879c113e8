services:
  - type: web
    name: cwi-mcp
    runtime: docker
    plan: free
    healthCheckPath: /health
