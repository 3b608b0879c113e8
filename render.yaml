services:
  - type: web
    name: cwi-mcp
    runtime: docker
    plan: free
    healthCheckPath: /health
    envVars:
      # A free instance has a tenth of a core, so a stranger's call must not
      # start a fetch of the whole history.
      - key: CWI_HISTORY_DEPTH
        value: "2000"
