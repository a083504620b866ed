name: Publish the image

on:
  push:
    tags: ["v*"]

permissions:
  contents: read
  packages: write

jobs:
  publish:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      # The chart pulls the tag of its appVersion, so an image under any other would never be used.
      - name: Name the image
        id: image
        env:
          REPOSITORY: ${{ vars.IMAGE_REPOSITORY || format('ghcr.io/{0}', github.repository) }}
        run: |
          version=$(sed -n 's/^appVersion: "\(.*\)"$/\1/p' deploy/chart/Chart.yaml)
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::The tag must be v$version, as in deploy/chart/Chart.yaml"
            exit 1
          fi
          repository=$(echo "$REPOSITORY" | tr '[:upper:]' '[:lower:]')
          echo "registry=${repository%%/*}" >>"$GITHUB_OUTPUT"
          echo "name=$repository:$version" >>"$GITHUB_OUTPUT"

      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3

      - name: Run it read-only, as an unknown user
        run: |
          docker buildx build --load --tag claimwatch:candidate .
          docker run --rm --read-only --user 1000770000:0 --cap-drop ALL --network none \
            claimwatch:candidate scan --demo

      - uses: docker/login-action@v3
        with:
          registry: ${{ steps.image.outputs.registry }}
          username: ${{ secrets.REGISTRY_USERNAME || github.actor }}
          # The job's own token goes to GitHub's registry only.
          password: ${{ steps.image.outputs.registry == 'ghcr.io' && github.token || secrets.REGISTRY_PASSWORD }}

      - uses: docker/build-push-action@v6
        with:
          context: .
          platforms: linux/amd64,linux/arm64
          push: true
          sbom: true
          tags: ${{ steps.image.outputs.name }}
          labels: |
            org.opencontainers.image.source=${{ github.server_url }}/${{ github.repository }}
            org.opencontainers.image.revision=${{ github.sha }}
