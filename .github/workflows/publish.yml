# Publishes a release's playground to GitHub Pages, and attaches its binaries to the release.
#
# The repository's Pages source must be "GitHub Actions", and its `github-pages` environment must allow `v*` tags.
name: Publish

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  playground:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup update stable && rustup target add wasm32-unknown-unknown
      - run: scripts/build-playground
      - uses: actions/upload-pages-artifact@v3
        with:
          path: target/playground
      - id: deployment
        uses: actions/deploy-pages@v4

  binary:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-latest, target: aarch64-apple-darwin }
          - { runner: macos-latest, target: x86_64-apple-darwin }
          - { runner: windows-latest, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
      BINARY: objcrt${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable --no-self-update && rustup target add "$TARGET"
      - run: cargo build --locked --release --target "$TARGET"
      - run: |
          cp "target/$TARGET/release/$BINARY" .
          tar -czf "objcrt-$TARGET.tar.gz" "$BINARY" LICENSE README.md
      - uses: actions/upload-artifact@v4
        with:
          name: objcrt-${{ matrix.target }}
          path: objcrt-${{ matrix.target }}.tar.gz

  release:
    needs: binary
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: objcrt-*
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" objcrt-*.tar.gz --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
