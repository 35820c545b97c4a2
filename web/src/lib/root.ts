/** The server's prefix, such as `/argocd`, or empty. The icon is at the top of it. */
export const ROOT = new URL('.', document.querySelector<HTMLLinkElement>('link[rel=icon]')?.href).pathname.slice(0, -1);
