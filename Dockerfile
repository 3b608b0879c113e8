FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /out/ ./cmd/cwi-mcp ./cmd/cwi-mcp-http

# No shell and no git: CA certificates, a writable /tmp, and the two programs.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/ /usr/local/bin/
ENV PORT=7860 CWI_CACHE_DIR=/tmp/cwi-mcp
EXPOSE 7860
USER 65532:65532
HEALTHCHECK --interval=30s --timeout=5s --start-period=5s CMD ["/usr/local/bin/cwi-mcp", "health"]
ENTRYPOINT ["/usr/local/bin/cwi-mcp-http"]
