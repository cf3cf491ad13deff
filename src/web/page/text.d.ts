// The bundler reads the examples as text.

declare module "*.objcrt" {
  const text: string;
  export default text;
}

declare module "*.m" {
  const text: string;
  export default text;
}
